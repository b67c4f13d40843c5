"""From signals to smiles and their verdicts."""
