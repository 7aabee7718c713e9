- name: Run this round
  when: pkgtool_round == 1 or pkgtool_driver_is_unfinished
  block:
    - name: Install the driver and what it needs
      ansible.builtin.command:
        argv: >-
          {{ [pkgtool_executable, '--json', '--wait', '--yes', 'driver', 'install',
              pkgtool_driver_version | string]
             + pkgtool_root_option + (['--dry-run'] if ansible_check_mode else []) }}
      check_mode: false
      register: pkgtool_driver_run
      changed_when: ansible_check_mode or (pkgtool_driver_run.stdout | from_json).changed | default(false)
      failed_when: >-
        pkgtool_driver_run.rc != 0
        and (pkgtool_round == 2 or not (pkgtool_driver_run.stdout | from_json).reboot | default(false))

    - name: Note what is left to do
      ansible.builtin.set_fact:
        pkgtool_driver_needs_reboot: "{{ (pkgtool_driver_run.stdout | from_json).reboot | default(false) }}"

    - name: Stop before the reboot
      ansible.builtin.fail:
        msg: The driver needs a reboot. Reboot the node, and run the play again.
      when: pkgtool_driver_needs_reboot and not pkgtool_reboot

    - name: Reboot
      ansible.builtin.reboot:
      when: pkgtool_driver_needs_reboot

    - name: Note whether it needs another round
      ansible.builtin.set_fact:
        pkgtool_driver_is_unfinished: "{{ pkgtool_driver_run.rc != 0 }}"
