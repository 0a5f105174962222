"""The decoders of animations and videos. `nst_engine.clips.reading` chooses among them."""
