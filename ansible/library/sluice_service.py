#!/usr/bin/python3
"""Has a unit enabled, and running with its files as they are now.

Their checksum is kept on the host after each restart, so a restart that a run still owed when it was cut off is not lost.
"""

import hashlib
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule

STAMPS = Path("/var/lib/sluice-deployment")


def checksum(paths):
    digest = hashlib.sha256()
    for path in map(Path, paths):
        digest.update(hashlib.sha256(path.read_bytes() if path.exists() else b"").digest())
    return digest.hexdigest()


def main():
    module = AnsibleModule({"name": {"required": True}, "files": {"type": "list", "elements": "str", "required": True}})
    unit, wanted = module.params["name"], checksum(module.params["files"])
    stamp = STAMPS / unit

    def systemctl(*arguments, check=True):
        return module.run_command(["systemctl", *arguments], check_rc=check)[0] == 0

    is_current = stamp.exists() and stamp.read_text() == wanted and systemctl("is-active", unit, check=False)
    if not is_current:
        # Some of the files are secrets.
        STAMPS.mkdir(mode=0o700, exist_ok=True)
        stamp.unlink(missing_ok=True)
        systemctl("daemon-reload")
        systemctl("restart", unit)
        stamp.write_text(wanted)
    is_enabled = systemctl("is-enabled", unit, check=False)
    if not is_enabled:
        systemctl("enable", unit)
    module.exit_json(changed=not (is_current and is_enabled))


if __name__ == "__main__":
    main()
