"""Checks of what bytes values hold: images, sounds, tensors and raw buffers."""
