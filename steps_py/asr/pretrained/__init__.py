"""Pretrained recognisers from Hugging Face."""
