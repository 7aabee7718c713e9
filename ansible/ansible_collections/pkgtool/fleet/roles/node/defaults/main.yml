# Required, unless the node knows its site: the repository's URL or path on the node, and its key's fingerprint.
pkgtool_repository:
pkgtool_fingerprint:
pkgtool_repository_name: site
# A private certificate authority, as a path on the node.
pkgtool_ca_file:

# The release tarball on the control machine. Without it, pkgtool must be on the node already.
pkgtool_release:

# For the playbooks site and drift: the node's group in the site file, and more options for apply.
pkgtool_group:
pkgtool_options: []
# A command, as a list, that reboots the node and returns when it is back. Else Ansible does that.
pkgtool_reboot_with: []

# For the playbook rollout, one of these: a lock file on the control machine, or pins.
pkgtool_lock:
pkgtool_pins: []
# Whether a node fails unless a GPU passes, and if a running program uses what would change.
pkgtool_require_gpu: true
pkgtool_if_idle: false

# The driver to install first: a version, or true for the one that the lock file names.
pkgtool_driver:
# Whether the node may be rebooted for it. Without that, the role stops where it needs one.
pkgtool_reboot: true

# Passed on as --root.
pkgtool_root:
pkgtool_executable: "{{ (pkgtool_root or '') ~ '/usr/local/bin/pkgtool' if pkgtool_release else 'pkgtool' }}"

# The playbooks also take pkgtool_hosts and pkgtool_batches, as Ansible's hosts and serial.
