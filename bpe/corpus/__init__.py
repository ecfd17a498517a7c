"""The one reader of users' text: files, folders and standard input, in any supported format."""
