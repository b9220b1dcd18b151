"""The screen. `draw/` paints canvases and knows no Textual; `screens/` puts them on it."""
