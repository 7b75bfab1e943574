"""What any part of nnport may use: errors, files, the stored format, parallel runs, scores and text."""

from port._base.errors import Notice as Notice
