- name: Bring pkgtool
  ansible.builtin.import_tasks: bootstrap.yml
  when: pkgtool_release is truthy

- name: Trust the repository
  ansible.builtin.command:
    argv: >-
      {{ [pkgtool_executable, '--json', '--wait', 'repo', 'add', pkgtool_repository_name,
          pkgtool_repository, '--fingerprint', pkgtool_fingerprint]
         + pkgtool_root_option
         + (['--ca-file', pkgtool_ca_file] if pkgtool_ca_file else [])
         + (['--dry-run'] if ansible_check_mode else []) }}
  check_mode: false
  register: pkgtool_trust
  changed_when: (pkgtool_trust.stdout | from_json).changed | default(false)
  when: not (ansible_check_mode and pkgtool_is_stale)

- name: Bring the driver
  ansible.builtin.include_tasks: driver.yml
  when:
    - pkgtool_driver is truthy
    - not (ansible_check_mode and (pkgtool_is_stale or pkgtool_trust is changed))

- name: Match the lock file or the pins
  pkgtool.fleet.packages:
    lock: "{{ lookup('ansible.builtin.file', pkgtool_lock) if pkgtool_lock else omit }}"
    pins: "{{ pkgtool_pins or omit }}"
    require_gpu: "{{ pkgtool_require_gpu }}"
    if_idle: "{{ pkgtool_if_idle }}"
    root: "{{ pkgtool_root or omit }}"
    executable: "{{ pkgtool_executable }}"
  # Check mode cannot plan with a pkgtool or a repository that it has only pretended to add.
  when: not (ansible_check_mode and (pkgtool_is_stale or pkgtool_trust is changed))
