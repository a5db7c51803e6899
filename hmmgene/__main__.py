"""`python -m hmmgene`."""

from hmmgene.cli import main

raise SystemExit(main())
