"""When to service a machine, learned from the records of operators who mostly wait too long."""

import numpy as np
import pandas as pd

import tdlab

CONDITIONS = ["good", "worn", "failing", "broken"]
OUTPUT = [10, 8, 3, 0]
SERVICE_COST = [5, 6, 12, 60]


def records(machines=200, weeks=52):
    """Each machine is followed for a year. It runs on afterwards, so its last row is truncated."""
    rng = np.random.default_rng(0)
    for _ in range(machines):
        wear = 0
        for week in range(weeks):
            if rng.random() < (0.8 if wear == 3 else 0.1):
                action, profit, later = "service", -SERVICE_COST[wear], 0
            else:
                action, profit, later = "run", OUTPUT[wear], min(3, wear + (rng.random() < 0.3))
            yield CONDITIONS[wear], action, profit, CONDITIONS[later], week == weeks - 1
            wear = later


columns = ["condition", "action", "profit", "next_condition", "truncated"]
pd.DataFrame(records(), columns=columns).to_csv("maintenance.csv", index=False)

today = tdlab.fit("maintenance.csv", "sarsa", gamma=0.95, state="condition", reward="profit")
best = tdlab.fit("maintenance.csv", gamma=0.95, state="condition", reward="profit")
print(today.summary, best.summary, sep="\n\n")
for condition in CONDITIONS:
    print(f"{condition}: {best.predict(condition)}")
