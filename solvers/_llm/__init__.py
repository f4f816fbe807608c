"""The parts of the `llm` solver: prompts, scorers, backends, a client and a reply cache."""
