"""The policy of an agent with features, as a C99 header. It computes in doubles, as the agent does."""

import string
from typing import Any

import numpy as np

from tdlab.views.export.c_header import lines, literal
from tdlab.views.export.policy_function import PolicyFunction
from tdlab.views.export.policy_table import as_text

HEADER = string.Template("""\
/* A policy exported by tdlab. Actions are numbered as in the table of labels. */
#ifndef TDLAB_POLICY_H
#define TDLAB_POLICY_H
$includes
#define TDLAB_ENV $name
#define TDLAB_ALGO $algo
#define TDLAB_GAMMA $gamma
#define TDLAB_DIMENSIONS $dimensions
#define TDLAB_ACTIONS $actions
#define TDLAB_FEATURES $features

static const char *const tdlab_action_labels[TDLAB_ACTIONS] = {
$action_labels
};

$constants

static inline void tdlab_add(double *values, long feature, double x) {
    for (int action = 0; action < TDLAB_ACTIONS; action++)
        values[action] += x * tdlab_weights[feature * TDLAB_ACTIONS + action];
}
$helpers
/* Write the value of each action for an observation of TDLAB_DIMENSIONS numbers. */
static inline void tdlab_action_values(const double *observation, double *values) {
    for (int action = 0; action < TDLAB_ACTIONS; action++) values[action] = tdlab_offset;
$body}

/* The action to take: the first of the best. */
static inline long tdlab_predict(const double *observation) {
    double values[TDLAB_ACTIONS];
    long best = 0;
    tdlab_action_values(observation, values);
    for (long action = 1; action < TDLAB_ACTIONS; action++)
        if (values[action] > values[best]) best = action;
    return best;
}

#endif
""")

UNIT = """
/* A coordinate from 0 to 1, clipped to the bounds. */
static inline double tdlab_unit(const double *observation, int d) {
    double share = (observation[d] - tdlab_low[d]) / tdlab_span[d];
    return share > 1 ? 1 : share > 0 ? share : 0;
}
"""

CELL = """
static inline long tdlab_cell(const double *observation, int d, long cells) {
    long cell = (long)(tdlab_unit(observation, d) * cells);
    return cell < cells ? cell : cells - 1;
}
"""

HASH = """
/* The two halves of a 128-bit product, XORed, then scaled to the number of rows. */
static inline unsigned long long tdlab_hash(unsigned long long code) {
    const unsigned long long factor = 0x9E3779B97F4A7C15ULL, half = 0xFFFFFFFFULL;
    unsigned long long middle = (code >> 32) * (factor & half) + ((code & half) * (factor & half) >> 32);
    unsigned long long other = (code & half) * (factor >> 32) + (middle & half);
    unsigned long long high = (code >> 32) * (factor >> 32) + (middle >> 32) + (other >> 32);
    return ((high ^ code * factor) >> 32) * tdlab_rows >> 32;
}
"""

BODIES = {
    "bins": """\
    long cell = 0;
    for (int d = 0; d < TDLAB_DIMENSIONS; d++)
        cell = cell * tdlab_bins[d] + tdlab_cell(observation, d, tdlab_bins[d]);
    tdlab_add(values, cell, 1);
""",
    "edges": """\
    long cell = 0, edge = 0;
    for (int d = 0; d < TDLAB_DIMENSIONS; d++) {
        cell *= tdlab_bins[d];
        for (long k = 1; k < tdlab_bins[d]; k++) cell += observation[d] >= tdlab_edges[edge++];
    }
    tdlab_add(values, cell, 1);
""",
    "tiles": """\
    for (long tiling = 0; tiling < tdlab_tilings; tiling++) {
        unsigned long long code = 0;
        for (int d = 0; d < TDLAB_DIMENSIONS; d++) {
            long step = tdlab_cell(observation, d, tdlab_steps[d]) + tdlab_shifts[d * tdlab_tilings + tiling];
            code += (unsigned long long)(step / tdlab_tilings) * tdlab_strides[d];
        }
        tdlab_add(values, tiling * tdlab_rows + (long)(tdlab_hashed ? tdlab_hash(code) : code), 1);
    }
""",
    "fourier": """\
    for (long k = 0; k < TDLAB_FEATURES; k++) {
        double angle = 0;
        for (int d = 0; d < TDLAB_DIMENSIONS; d++)
            angle += tdlab_points[k * TDLAB_DIMENSIONS + d] * tdlab_unit(observation, d);
        tdlab_add(values, k, tdlab_heights[k] * cos(3.141592653589793 * angle));
    }
""",
    "rbf": """\
    for (long k = 0; k < TDLAB_FEATURES; k++) {
        double distance = 0;
        for (int d = 0; d < TDLAB_DIMENSIONS; d++) {
            double along = tdlab_unit(observation, d) - tdlab_points[k * TDLAB_DIMENSIONS + d];
            distance += along / tdlab_widths[d] * along / tdlab_widths[d];
        }
        tdlab_add(values, k, distance < 400 ? exp(-distance / 2) : 0);
    }
""",
}
HELPERS = {"bins": UNIT + CELL, "edges": "", "tiles": UNIT + CELL + HASH, "fourier": UNIT, "rbf": UNIT}


def as_header(policy: PolicyFunction) -> str:
    constants: dict[str, Any] = policy.features | {"offset": policy.offset, "weights": policy.weights}
    kind = constants.pop("kind")
    return HEADER.substitute(
        includes="\n#include <math.h>\n" if kind in ("fourier", "rbf") else "",
        name=literal(policy.name),
        algo=literal(policy.algo),
        gamma=policy.gamma,
        dimensions=len(constants["bins" if kind == "edges" else "low"]),
        actions=len(policy.actions),
        features=len(policy.weights),
        action_labels=lines((literal(as_text(label)) for label in policy.actions), 6),
        constants="\n".join(_constant(name, value) for name, value in constants.items()),
        helpers=HELPERS[kind],
        body=BODIES[kind],
    )


def _constant(name: str, value: Any) -> str:
    array = np.asarray(value) + 0  # a truth value becomes a number
    kind, suffix = {"f": ("double", ""), "i": ("long", ""), "u": ("unsigned long long", "ULL")}[
        array.dtype.kind
    ]
    items = [f"{number!r}{suffix}" for number in array.ravel().tolist()]
    if not array.ndim:
        return f"static const {kind} tdlab_{name} = {items[0]};"
    return f"static const {kind} tdlab_{name}[{len(items)}] = {{\n{lines(items, 4)}\n}};"
