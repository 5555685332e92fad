"""PyTorch: MCQ-L's step on six 26–3–1 sigmoid networks, batched into one, with inputs drawn beforehand."""

import time

import torch

STEPS, ALPHA, GAMMA, LAM, TEMPERATURE = 3000, 2.0, 0.99, 0.25, 0.05
torch.set_num_threads(1)
torch.manual_seed(0)
weights = [(0.2 * torch.randn(shape)).requires_grad_() for shape in [(6, 3, 26), (6, 3), (6, 3), (6,)]]
traces = [torch.zeros_like(weight) for weight in weights]


def values(inputs):
    first, first_bias, second, second_bias = weights
    return torch.sigmoid((torch.sigmoid(first @ inputs + first_bias) * second).sum(1) + second_bias)


def run(observations):
    previous = 0.0
    for inputs in observations:
        with torch.no_grad():
            q = values(inputs)
            action = torch.multinomial(torch.softmax(q / TEMPERATURE, 0), 1).item()
            chosen = q[action].item()
            torch._foreach_add_(weights, traces, alpha=ALPHA * (GAMMA * chosen - previous))
        torch._foreach_mul_(traces, GAMMA * LAM)
        torch._foreach_add_(traces, torch.autograd.grad(values(inputs)[action], weights))
        previous = chosen


times = []
for _ in range(5):
    observations, started = torch.rand(STEPS, 26), time.perf_counter()
    run(observations)
    times.append(time.perf_counter() - started)
print(f"wall_steps_per_s={STEPS / min(times):.0f}")
