"""Reading corpora: their sets, sessions, microphones and transcripts."""
