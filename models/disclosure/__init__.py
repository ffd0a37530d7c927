"""Whether a passage discloses a feature of a claim: finding the passage, and judging it."""
