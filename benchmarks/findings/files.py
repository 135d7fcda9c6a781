"""Read a public file as a user would give it."""

import pandas as pd


def read(folder, file):
    """Return the inputs, the target and the known variances of the noise, if any."""
    path = folder / file.path
    if "radvel" in file.path:
        frame = pd.read_csv(path, sep=r"\s+")
        return frame[["time", "tel"]], frame["mnvel"], frame["errvel"] ** 2
    frame = pd.read_csv(path, sep=";" if "melbourne" in file.path else ",", on_bad_lines="skip")
    frame = frame.drop(columns="split", errors="ignore")
    y = pd.to_numeric(frame.pop(frame.columns[-1]), errors="coerce")
    if file.path.startswith(("wild", "covariates")):
        frame[frame.columns[0]] = pd.to_datetime(frame.iloc[:, 0], errors="coerce")
    known = y.notna() & frame.iloc[:, 0].notna()
    return frame[known], y[known], None
