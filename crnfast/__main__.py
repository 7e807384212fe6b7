import sys

from crnfast.cli import main

sys.exit(main())
