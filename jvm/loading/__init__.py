"""From bytes to a loaded class: loaders, modules, layout and mirrors."""
