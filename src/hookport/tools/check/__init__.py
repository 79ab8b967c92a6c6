"""`hookport check`: hooks that cannot do what their author meant."""
