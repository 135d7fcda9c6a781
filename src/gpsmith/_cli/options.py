"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

File = Annotated[
    str, Argument(help="CSV or other text, a workbook, Parquet or JSON; - for standard input.")
]
Target = Annotated[str | None, Option(help="The column to predict. By default the last.")]
Columns = Annotated[
    str | None, Option(help="The inputs, as A,B: names or positions. By default all the others.")
]
Missing = Annotated[
    list[str] | None, Option(help="A further spelling of a missing value, as in --missing=-200.")
]
DateFormat = Annotated[str | None, Option(help="How dates are written, as in %d/%m/%Y.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, '.' or ',', if it is unclear.")]
Sheet = Annotated[str | None, Option(help="The workbook's sheet: a name or a position.")]
Delimiter = Annotated[str | None, Option(help="The character between cells, or tab or space.")]
Encoding = Annotated[str | None, Option(help="The text's encoding, such as cp1251 or shift_jis.")]
Categorical = Annotated[
    str | None, Option(help="Inputs, as A,B, whose numbers are codes rather than amounts.")
]
Noise = Annotated[str | None, Option(help="The column of the target's standard errors.")]
Groups = Annotated[
    str | None,
    Option(metavar="COL", help="Rows that belong together, which checks hold out whole."),
]
Weights = Annotated[str | None, Option(metavar="COL", help="How much each row counts.")]
Level = Annotated[float, Option(help="The probability that an interval holds a new observation.")]
Quantiles = Annotated[str | None, Option(help="Further columns of quantiles, as in 0.1,0.5.")]
Likelihood = Annotated[
    str | None, Option(metavar="NAME", help="auto, gaussian, student, count or, in search, class.")
]
Bounds = Annotated[
    str | None, Option(metavar="LOW,HIGH", help="Limits of the target, as in 0,100 or 0, alone.")
]

Out = Annotated[Path | None, Option(help="Save the model in this file.")]
FullKernels = Annotated[bool, Option("--full-kernels", help="Print long kernels whole.")]

STRATEGY = Option(help="auto, dtergens, greedy, random or svo.")
Strategy = Annotated[str, STRATEGY]
BaseKernels = Annotated[str | None, Option(help="The factors to combine, as in SE,PER,LIN.")]
MaxTime = Annotated[float | None, Option(help="Seconds for the search and the final fit.")]
MaxEvaluations = Annotated[int | None, Option(min=1, help="How many candidates to fit.")]
Seed = Annotated[int | None, Option(min=0, help="Makes the run repeatable.")]
Jobs = Annotated[int | None, Option(help="Worker processes. By default every core, if it helps.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on the Dask cluster with this scheduler.")
]
Checkpoint = Annotated[Path | None, Option(help="Keep each candidate here, and resume from it.")]
BatchSize = Annotated[int | None, Option(min=1, help="Candidates at once; more for many workers.")]
