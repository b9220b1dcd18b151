"""Why a script gets no verdict, and what to do about it."""

CONTINUOUS_STATES = (
    "The observations are continuous, and no function was seen to turn each into the table's "
    "index. Move that code into one function of the observation, such as discretize(observation)."
)
UNMATCHED_ENTRIES = (
    "The entries that the script writes are not those of its transitions. The table needs the "
    "state first and the action last, and step must return the state before the reward. If the "
    "script renumbers states, do that in one function, such as to_index(state). Replay needs a "
    "log and tdtui check."
)
UPDATED_NEXT_STATE = (
    "The script writes Q(s',a) in place of Q(s,a). Was s set to s' before the update?"
)
UNMODELED_WRITES = (
    "The script also writes entries other than that of its last transition, as planning, replay "
    "and traces do, and no known algorithm fits them all. For planning or replay, write a log "
    "with the column replayed and use tdtui check."
)
UNCHANGED_TABLE = (
    "{table} never changed, so there is no update to check. Either the update is never run, or "
    "every target equals its estimate, as when no reward was seen."
)
N_STEP = (
    "The script updates each pair {delay} steps later, but no variant or mistake of {algo} fits "
    "every update. Tree backup and importance sampling cannot be checked. For any other return, "
    "give --alpha and --gamma, and compare it with section 7.2 of Sutton and Barto."
)
MONTE_CARLO = (
    "The script writes its table at the end of each episode, but no variant or mistake of Monte "
    "Carlo can be confirmed. Truncated episodes cannot be checked. Give --alpha and --gamma."
)
SHAPED_REWARD = (
    "The script computes a reward of its own at {source}, so the targets are unknown. Move that "
    "into a gymnasium.Wrapper, or into the environment's step, to have the updates checked."
)
IMPLIED_REWARD = "at row {row:,} it uses {used} where the environment gives {reward}"
SUBSTITUTED_REWARD = "The script has rewards of its own, read from its updates: {example}."
UNDECLARED_REWARD = (
    "The updates are right only if the script means to change the rewards: {example}. If it "
    "does, assign the new reward to a variable such as shaped_reward."
)
UNKNOWN_SETTINGS = (
    "No algorithm with a constant, decaying or 1/n α fits most updates, and no variable holds α. "
    "Give --algo, --alpha and --gamma."
)
GUESSED_ALGO = "The algorithm is a guess, so give --algo if you meant another."
ONLY_TIMEOUTS = (
    "Every other update is right. If your assignment says not to look ahead when done is true, "
    "this is what it asks for."
)
