import sys
from pathlib import Path

from allotter_services.schemas.folder import write_folder

write_folder(Path(sys.argv[1] if len(sys.argv) > 1 else "schemas"))
