"""The encoders of clips. `nst_engine.clips.writing` chooses among them."""
