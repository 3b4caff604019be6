"""Code shared by the layers above the model: verdicts, users' modules and output files."""
