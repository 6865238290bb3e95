- ansible.builtin.include_role: {name: release}
  vars: {release_names: [enroot, enroot_caps]}
  when: is_node or inventory_hostname in members.login

# Its defaults are in XDG_RUNTIME_DIR, which a job does not have, and in the shared home.
- name: Configuring Enroot
  ansible.builtin.blockinfile:
    path: /etc/enroot/enroot.conf
    marker: "# {mark} sluice"
    block: |
      ENROOT_RUNTIME_PATH /tmp/enroot-$(id -u)/runtime
      ENROOT_DATA_PATH /tmp/enroot-$(id -u)/data
      ENROOT_CACHE_PATH /var/tmp/enroot-$(id -u)
  when: is_node or inventory_hostname in members.login

- ansible.builtin.include_role: {name: release, tasks_from: fetch}
  vars: {release_names: [pyxis], release_type: tar.gz}

# Slurm loads a plugin only if it was compiled for its own version.
- name: Compiling Pyxis
  ansible.builtin.shell: |
    set -e
    umask 022
    stamp=/usr/local/lib/slurm/pyxis.built
    wanted="{{ releases.pyxis.sha256 }} $(dpkg-query -W libslurm-dev)"
    [ "$(cat $stamp 2>/dev/null)" != "$wanted" ] || exit 0
    source=$(mktemp -d)
    trap 'rm -rf "$source"' EXIT
    tar -xzf /var/cache/sluice/pyxis.tar.gz -C "$source" --strip-components=1 --no-same-owner
    make -C "$source" install prefix=/usr/local libdir=/usr/local/lib
    echo "$wanted" >$stamp
  register: pyxis_build
  changed_when: pyxis_build.stdout | length > 0

- name: Adding Pyxis to Slurm
  ansible.builtin.lineinfile:
    path: /etc/slurm/plugstack.conf
    line: required /usr/local/lib/slurm/spank_pyxis.so
    create: true
    mode: "644"
