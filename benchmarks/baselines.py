"""Other implementations of Q-learning, as baselines. Each function returns steps per second."""

import io
import os
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr

import gymnasium
import numpy as np
lazy import jax
lazy import jax.numpy as jnp
lazy from bettermdptools.algorithms.rl import RL

ALPHA, EPSILON = 0.5, 0.1


def measure_textbook_loop(env, step_count, gamma=1.0):
    """Time the loop of most tutorials: Gymnasium's step and NumPy row operations."""
    rng = np.random.default_rng(0)
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    state, _ = env.reset(seed=0)
    start_time = time.perf_counter()
    for _ in range(step_count):
        is_exploring = rng.random() < EPSILON
        action = int(rng.integers(Q.shape[1])) if is_exploring else int(np.argmax(Q[state]))
        next_state, reward, terminated, truncated, _ = env.step(action)
        target = reward + gamma * np.max(Q[next_state]) * (not terminated)
        Q[state, action] += ALPHA * (target - Q[state, action])
        state = env.reset()[0] if terminated or truncated else next_state
    return step_count / (time.perf_counter() - start_time)


def measure_bettermdptools(episode_count):
    class StepCounter(gymnasium.Wrapper):
        steps = 0

        def step(self, action):
            self.steps += 1
            return self.env.step(action)

    env = StepCounter(gymnasium.make("CliffWalking-v1"))
    start_time = time.perf_counter()
    with redirect_stderr(io.StringIO()):  # its progress bar
        RL(env).q_learning(n_episodes=episode_count, init_epsilon=EPSILON, min_epsilon=EPSILON)
    return env.steps / (time.perf_counter() - start_time)


def measure_jax_scan(level, step_count, seed_count=None):
    """Ties go to the first index, random numbers are drawn ahead in bulk, and nothing is
    recorded: all of which favors JAX."""
    outcomes = level.mdp.outcomes
    next_states, rewards, terminations = (jnp.asarray(array[:, :, 0]) for array in outcomes[1:4])
    start_state = jnp.uint32(level.start_distribution.argmax())

    def run_step(carry, sample):
        Q, state = carry
        action = jnp.where(
            sample < EPSILON, (sample * (4 / EPSILON)).astype(int), jnp.argmax(Q[state])
        )
        next_state, terminated = next_states[state, action], terminations[state, action]
        target = rewards[state, action] + jnp.where(terminated, 0.0, Q[next_state].max())
        return (
            Q.at[state, action].add(ALPHA * (target - Q[state, action])),
            jnp.where(terminated, start_state, next_state),
        ), None

    def train_agent(key):
        carry = jnp.zeros(level.shape), start_state
        return jax.lax.scan(run_step, carry, jax.random.uniform(key, (step_count,)))[0][0]

    key = jax.random.key(0)
    compiled_train = jax.jit(jax.vmap(train_agent) if seed_count else train_agent)
    keys = jax.random.split(key, seed_count) if seed_count else key
    compiled_train(keys).block_until_ready()
    start_time = time.perf_counter()
    compiled_train(keys).block_until_ready()
    return step_count * (seed_count or 1) / (time.perf_counter() - start_time)


def measure_single_core_jax_scan(level, step_count):
    """A single scan is twenty times slower in a process where JAX sees a second core."""
    cores = {min(os.sched_getaffinity(0))}
    with ProcessPoolExecutor(1, initializer=os.sched_setaffinity, initargs=(0, cores)) as executor:
        return executor.submit(measure_jax_scan, level, step_count).result()
