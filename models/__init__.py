"""Windows in, samples out: the generator contract, the trainer, the diffusion core and the generators."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
