"""Which methods to compile, and when. The code itself comes from templates/compiler/."""
