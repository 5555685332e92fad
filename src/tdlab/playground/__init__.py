"""The playground: a local server on which the engine learns, and a page that only draws."""
