import gc
import sys

from .cli import main

# The model is millions of small objects that all last to the end, so collecting only costs time.
gc.disable()
sys.exit(main())
