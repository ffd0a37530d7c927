"""Each feature of a claim against each cited document."""
