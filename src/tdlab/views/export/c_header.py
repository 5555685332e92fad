"""A policy as a C99 header that includes nothing. Users' text appears only inside string literals."""

import re
import string
from collections.abc import Iterable

import numpy as np

from tdlab.views.export.policy_table import PolicyTable, as_text

HEADER = string.Template("""\
/* A policy exported by tdlab. States and actions are numbered as in the tables of labels. */
#ifndef TDLAB_POLICY_H
#define TDLAB_POLICY_H

#define TDLAB_ENV $name
#define TDLAB_ALGO $algo
#define TDLAB_GAMMA $gamma
#define TDLAB_STATES $states
#define TDLAB_ACTIONS $actions

/* The action for each state, or -1 if it has none. */
static const $integer tdlab_policy[TDLAB_STATES] = {
$policy
};

/* The value of that action, or 0 if there is none. */
static const float tdlab_values[TDLAB_STATES] = {
$values
};

static const char *const tdlab_state_labels[TDLAB_STATES] = {
$state_labels
};

static const char *const tdlab_action_labels[TDLAB_ACTIONS] = {
$action_labels
};

/* The action to take, or -1 if the state has none or does not exist. */
static inline long tdlab_predict(long state) {
    return state >= 0 && state < TDLAB_STATES ? tdlab_policy[state] : -1;
}

/* The number of the state with this label, or -1. */
static inline long tdlab_state(const char *label) {
    for (long state = 0; state < TDLAB_STATES; state++) {
        const char *known = tdlab_state_labels[state], *given = label;
        while (*known && *known == *given) known++, given++;
        if (*known == *given) return state;
    }
    return -1;
}

#endif
""")


def as_header(table: PolicyTable) -> str:
    actions, largest = len(table.actions), np.finfo(np.float32).max
    chosen = table.q[np.arange(len(table.q)), table.policy]
    values = np.where(table.policy < 0, 0, chosen).clip(-largest, largest).astype(np.float32)
    return HEADER.substitute(
        name=literal(table.name),
        algo=literal(table.algo),
        gamma=table.gamma,
        states=len(table.states),
        actions=actions,
        integer="signed char" if actions <= 2**7 else "short" if actions <= 2**15 else "long",
        policy=lines(map(str, table.policy.tolist()), 24),
        values=lines((f"{value:.8e}f" for value in values.tolist()), 6),
        state_labels=lines((literal(as_text(label)) for label in table.states), 6),
        action_labels=lines((literal(as_text(label)) for label in table.actions), 6),
    )


def literal(text: str) -> str:
    """A C string of UTF-8, with unsafe bytes in octal so that no quote, trigraph or comment can form."""
    escaped = re.sub(rb"[^\w .,:+=()\[\]{}-]", lambda byte: b"\\%03o" % ord(byte[0]), text.encode())
    return f'"{escaped.decode()}"'


def lines(items: Iterable[str], per_line: int) -> str:
    listed = list(items)
    return "\n".join(
        f"    {', '.join(listed[at : at + per_line])}," for at in range(0, len(listed), per_line)
    )
