collect_ignore = ["compare.py", "contenders.py", "ladder.py", "methods.py"]  # scripts, not tests
