"""The stages of the recipe, which join the corpus, the front ends, the recogniser and scoring."""
