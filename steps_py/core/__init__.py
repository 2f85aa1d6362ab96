"""What every other package uses: audio, settings, artefacts, jobs, tools and errors."""
