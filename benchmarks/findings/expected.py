"""What twenty public files are said to hold.

These labels are model-labelled: a language model wrote them from what it knew of each file's
source, before any finding was computed. `needed` should be named. `fair` may be, and whatever else
is stated without a hedge counts as false. Variation and noise are not judged.

A label is a kind and then: a trend's sign; a cycle's period; a shift's sign and its first and last
possible time; an event's first and last; an effect's column and its sign, or 0 for any; an
interaction's columns. A kind alone stands for any finding of that kind.
"""

from typing import NamedTuple

DAY, WEEK, YEAR = ("cycle", 1), ("cycle", 7), ("cycle", 365.25)
RISE, FALL = ("trend", 1), ("trend", -1)
YEARLY = ("cycle", 1)  # where the time is in years


class File(NamedTuple):
    path: str
    source: str  # what it says
    needed: list
    fair: list = []  # noqa: RUF012
    fitter: str = "search"


FILES = [
    File("series/airline.csv", "Passengers grow, with a summer peak", [RISE, YEARLY]),
    File(
        "series/solar.csv",
        "The 11-year cycle; the Maunder minimum, and a rise since",
        [("cycle", 11)],
        [RISE, ("shift", -1, 1630, 1660), ("shift", 1, 1700, 1730)],
    ),
    File("series/mauna.csv", "CO2 rises, with the seasons", [RISE, YEARLY]),
    File("series/wheat.csv", "Prices rise over centuries, with famines", [RISE], [("event",)]),
    File(
        "series/call_centre.csv",
        "Calls grow, with seasons, and collapse when a charge comes in March 1974",
        [RISE, YEARLY, ("shift", -1, 1974.0, 1974.4)],
    ),
    File("series/radio.csv", "Seasons, and the solar cycle", [YEARLY], [("cycle", 10.5)]),
    File(
        "series/gas_production.csv",
        "A winter peak, and fast growth with natural gas from about 1970",
        [RISE, YEARLY],
        [("shift", 1, 1969, 1972)],
    ),
    File(
        "series/internet.csv",
        "Days and weeks of traffic, and a lull at Christmas",
        [("cycle", 1 / 365.25), ("cycle", 7 / 365.25)],
        [("event", 2004.95, 2005.03), ("shift", -1, 2004.95, 2005), ("shift", 1, 2005, 2005.04)],
    ),
    File(
        "series/unemployment.csv",
        "A rise, a peak when school ends, and recessions",
        [RISE, YEARLY],
        [("shift", 1, 1974.4, 1975.4)],
    ),
    File("wild/tsdl_melbourne_min_temp.csv", "Seasons", [YEAR], [("event",)], "forecaster"),
    File(
        "wild/fred_dcoilwtico.csv",
        "A price that wanders, with no cycle; it collapsed in late 2014",
        [],
        [("shift", -1, "2014-07-01", "2015-02-01"), ("event",)],
        "forecaster",
    ),
    File(
        "wild/prophet_page_views.csv",
        "A footballer's page: the season, the days of games, and spikes at play-offs",
        [WEEK, YEAR],
        [("event",)],
    ),
    File(
        "wild/prophet_pedestrians.csv",
        "Weeks and seasons; lockdowns from March 2020, and steps as they came and went",
        [WEEK, ("shift", -1, "2020-03-08", "2020-04-01")],
        [YEAR, ("event",), *(("shift", s, "2020-04-01", "2021-07-01") for s in (-1, 1))],
        "forecaster",
    ),
    File(
        "wild/prophet_yosemite_temps.csv",
        "The day's warmth, from May into July",
        [DAY],
        [RISE],
        "forecaster",
    ),
    File(
        "wild/radvel_hd164922.txt",
        "Planets of about 1,200 and 75.8 days; later work adds 41.7 and 12.46; "
        "instruments' offsets",
        [("cycle", 1200), ("cycle", 75.8)],
        [("cycle", 41.7), ("cycle", 12.46), ("effect", "tel", 0)],
    ),
    File(
        "covariates/bike_daily.csv.gz",
        "Rentals grow, rise with warmth and fall with rain, damp and wind; Hurricane Sandy",
        [RISE, ("effect", "temp", 0), ("effect", "hum", -1), ("effect", "windspeed", -1)],
        [WEEK, YEAR, ("event",), ("effect",), ("interaction",)],
        "forecaster",
    ),
    File(
        "tables/concrete.csv",
        "Strength rises with cement, slag and age, and falls with water; the ingredients interact",
        [("effect", c, s) for c, s in [("cement", 1), ("slag", 1), ("age", 1), ("water", -1)]],
        [
            *(("effect", c, 0) for c in ("fly_ash", "superplasticizer")),
            *(("effect", c, 0) for c in ("coarse_aggregate", "fine_aggregate")),
            ("interaction",),
        ],
    ),
    File(
        "tables/yacht.csv",
        "Resistance rises steeply with the Froude number; the hull's form matters a little",
        [("effect", "froude_number", 1)],
        [
            *(("effect", c, 0) for c in ("buoyancy_position", "prismatic_coefficient")),
            *(("effect", c, 0) for c in ("length_displacement", "beam_draught", "length_beam")),
            ("interaction", "froude_number"),
        ],
    ),
    File(
        "tables/auto_mpg.csv",
        "Heavy and powerful cars go less far on a gallon, and later ones further",
        [("effect", "weight", -1), ("effect", "model_year", 1), ("effect", "horsepower", -1)],
        [
            *(("effect", c, 0) for c in ("origin", "cylinders", "acceleration")),
            ("effect", "displacement", -1),
            ("interaction",),
        ],
    ),
    File(
        "regression/insurance.csv",
        "Charges rise with age and smoking, and with weight for smokers",
        [("effect", "smoker", 0), ("effect", "age", 1), ("interaction", "smoker", "bmi")],
        [
            *(("effect", c, 1) for c in ("bmi", "children")),
            *(("effect", c, 0) for c in ("region", "sex")),
        ],
    ),
]
