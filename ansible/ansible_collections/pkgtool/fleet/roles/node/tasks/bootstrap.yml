# The tarball comes over Ansible's own connection, so it is as trusted as the control machine.
- name: Look for pkgtool
  ansible.builtin.stat:
    path: "{{ pkgtool_executable }}"
    follow: true
    get_checksum: false
    get_mime: false
    get_attributes: false
  register: pkgtool_program

- name: Copy the release
  ansible.builtin.copy:
    src: "{{ pkgtool_release }}"
    dest: "{{ pkgtool_stage }}/"
    mode: "0644"
    directory_mode: "0755"
  register: pkgtool_tarball

- name: Install the release
  when: pkgtool_is_stale and not ansible_check_mode
  block:
    - name: Make a place for it
      ansible.builtin.file:
        path: "{{ pkgtool_stage }}/unpacked"
        state: directory
        mode: "0700"

    - name: Unpack it
      ansible.builtin.command:
        argv: [tar, -xf, "{{ pkgtool_stage }}/{{ pkgtool_release | basename }}", --no-same-owner,
               --strip-components=1]
        chdir: "{{ pkgtool_stage }}/unpacked"
      changed_when: true

    - name: Keep it on the node
      ansible.builtin.command:
        argv: "{{ [pkgtool_stage ~ '/unpacked/bin/pkgtool', '--wait', 'self-install'] + pkgtool_root_option }}"
      changed_when: true
  rescue:
    - name: Forget the copy, so that the next run tries again
      ansible.builtin.file:
        path: "{{ pkgtool_stage }}"
        state: absent

    - name: Stop
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.stderr | default(ansible_failed_result.msg) }}"
  always:
    - name: Clear the unpacked copy away
      ansible.builtin.file:
        path: "{{ pkgtool_stage }}/unpacked"
        state: absent
