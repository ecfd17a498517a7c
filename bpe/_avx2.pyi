from bpe._portable import *  # noqa: F403
