- name: Ask which driver is loaded
  ansible.builtin.command:
    argv: "{{ [pkgtool_executable, '--json', 'driver', 'status'] + pkgtool_root_option }}"
  check_mode: false
  changed_when: false
  register: pkgtool_driver_status

# NVIDIA's installer cannot run while nouveau is loaded, so that takes two rounds.
- name: Install it
  ansible.builtin.include_tasks: driver_round.yml
  loop: [1, 2]
  loop_control:
    loop_var: pkgtool_round
  when: >-
    not (((pkgtool_driver_status.stdout | from_json).driver or '') ~ '.')
        .startswith(pkgtool_driver_version ~ '.')
