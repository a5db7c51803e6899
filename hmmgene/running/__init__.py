"""Running a task on samples: its options, its jobs, its files and its summary."""
