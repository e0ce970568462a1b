"""The figures of the IAL paper, and the rows behind them.

Wang, Guan, Man, Park and Hsu (2015), Symmetry 7(1), 53-66, doi:10.3390/sym7010053, CC BY 4.0.
"""

from typing import NamedTuple

import numpy as np

from evergrow.learners.attribute.folds import Fold, deal
from studies.data import DATA, found, read_set

# Table 1, with columns counted from 1.
ORDERINGS = {
    "diabetes": ("2 6 8 7 1 4 5 3"),
    "cancer": ("3 2 6 7 1 8 4 5 9"),
    "glass": ("3 8 4 2 6 5 9 1 7"),
    "thyroid": ("21 19 17 18 3 7 6 16 13 20 10 8 2 4 5 1 11 12 14 15 9"),
    "ionosphere": (
        "1 5 3 7 23 15 29 9 13 21 31 25 11 8 17 16 19 33 4 22 6 27 10 20 12 28 26 24 30 18 32 "
        "14 34 2"
    ),
    "sonar": (
        "1 54 2 15 21 14 4 16 20 59 36 3 49 58 52 53 33 11 5 32 55 51 22 19 48 56 9 17 34 31 60 "
        "37 13 45 35 8 12 46 47 18 10 6 29 7 50 28 40 42 23 27 57 30 26 43 24 25 44 38 39 41"
    ),
    "musk1": (
        "1 165 66 116 129 37 94 132 164 140 22 97 5 141 82 43 63 83 26 13 86 56 51 52 124 133 7 "
        "144 127 108 53 9 48 21 143 118 77 119 98 134 10 24 139 81 50 95 114 34 25 18 57 100 "
        "112 117 16 113 49 54 122 121 157 23 17 55 158 166 73 128 60 12 30 19 145 147 79 28 38 "
        "142 42 46 137 96 135 74 47 115 154 160 123 162 20 85 8 40 11 27 156 146 45 58 120 150 "
        "61 155 130 110 62 41 89 65 90 101 159 107 14 102 78 163 69 88 71 64 80 106 72 6 29 87 "
        "39 76 2 111 131 44 105 149 126 35 75 99 104 125 136 36 109 91 161 3 103 151 59 148 152 "
        "84 93 4 67 31 153 68 32 33 138 92 15 70"
    ),
    "semeion": (
        "112 162 96 128 146 178 111 79 95 161 145 1 130 177 80 194 63 127 82 98 129 113 163 66 "
        "114 47 9 64 62 93 193 8 77 81 179 78 10 231 2 230 229 11 97 143 3 17 83 195 232 65 144 "
        "147 99 50 7 228 105 76 92 191 233 67 210 4 84 234 152 103 175 46 51 108 48 91 159 174 "
        "109 94 61 18 107 192 136 167 104 75 6 151 5 245 12 135 246 207 121 150 106 168 16 188 "
        "153 166 120 100 119 68 183 189 227 102 90 164 149 247 211 255 115 182 60 31 101 256 "
        "235 137 89 165 190 131 209 59 208 180 35 36 158 45 122 134 184 254 37 238 110 13 69 19 "
        "52 123 187 226 118 124 240 74 173 49 237 148 248 169 138 236 85 15 32 181 34 154 206 "
        "23 22 212 160 53 222 244 176 157 204 30 21 142 205 155 172 58 14 196 125 33 249 139 88 "
        "253 20 239 171 141 170 199 185 140 223 126 38 225 156 186 221 54 198 24 203 70 73 116 "
        "86 55 220 44 87 197 117 41 133 71 57 56 224 25 250 243 241 213 252 39 40 132 251 242 "
        "200 219 26 43 42 27 218 29 217 216 72 202 28 201 215 214"
    ),
}


class Result(NamedTuple):
    """A row of Table 2: test errors in percent, and the correlation of SD with the step errors."""

    ilia1: float
    ilia2: float
    batch: float
    correlation: float


RESULTS = {
    "diabetes": Result(21.84896, 22.39583, 23.93229, 0.98135),
    "cancer": Result(1.69541, 1.72414, 1.86782, 0.68054),
    "glass": Result(34.81133, 28.96228, 41.22641, 0.84795),
    "thyroid": Result(1.92778, 1.52500, 1.86389, 0.95581),
    "ionosphere": Result(4.54545, 5.79546, 9.09091, 0.63419),
    "sonar": Result(36.73077, 34.42308, 38.94231, 0.68819),
    "musk1": Result(34.41176, 23.27730, 24.11764, 0.66361),
    "semeion": Result(18.85678, 12.96483, 13.32915, 0.93497),
}

PROBEN1 = ("diabetes", "cancer", "glass")
# Training and validation rows, from the top of the file or of each class. The paper calls its
# splits random, but these training rows give its orderings. Musk1's rows were not found.
FIRST_ROWS = {
    "diabetes": (384, 192),
    "cancer": (350, 175),
    "glass": (107, 54),
    "thyroid": (3600, 1800),
    "semeion": (796, 399),
}
FIRST_ROWS_BY_CLASS = {"ionosphere": [(63, 31), (112, 57)], "sonar": [(55, 28), (49, 24)]}


def published_order(name: str) -> np.ndarray:
    return np.array(ORDERINGS[name].split(), int) - 1


def read_paper_set(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Features and class codes."""
    if name not in PROBEN1:
        X, labels = read_set(name)
        return X, np.unique(labels, return_inverse=True)[1]
    table = np.loadtxt(found(DATA / "proben1" / f"{name}1.dt"), skiprows=7)
    n_columns = len(published_order(name))
    return table[:, :n_columns].copy(), table[:, n_columns:].argmax(1)


def recovered_split(name: str, y: np.ndarray) -> Fold | None:
    """Training, validation and test rows, where the paper's training rows are known."""
    if name in FIRST_ROWS:
        return Fold(*np.split(np.arange(len(y)), np.cumsum(FIRST_ROWS[name])))
    if name not in FIRST_ROWS_BY_CLASS:
        return None
    by_class = [
        np.split(np.flatnonzero(y == code), np.cumsum(sizes))
        for code, sizes in enumerate(FIRST_ROWS_BY_CLASS[name])
    ]
    return Fold(*map(np.concatenate, zip(*by_class, strict=True)))


def random_split(y: np.ndarray, seed: int) -> Fold:
    """The split that the paper describes: 50, 25 and 25 percent, here stratified."""
    parts = deal(y, 4, np.random.default_rng([seed, len(y)]))
    return Fold(*map(np.flatnonzero, (parts < 2, parts == 2, parts == 3)))
