"""The stream processors that read text, and the judges whose verdicts they record as findings."""
