"""The page of `bpe serve`. `server` speaks HTTP, `answers` does the work, `toy` trains."""
