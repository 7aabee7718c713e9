# Packs the tree that scripts/dist.sh has staged, unchanged, in a form that rpm 4.11 reads.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm

Name: pkgtool
Version: %{release_version}
Release: 1
Summary: Offline package manager and repository builder for CUDA, cuDNN and NCCL
License: MIT, and those in /usr/share/doc/pkgtool/bundled
AutoReqProv: no
Requires: glibc >= %{glibc}

%description
pkgtool needs only glibc. repo-builder also needs gnupg2, to sign.

%install
mkdir -p '%{buildroot}'
cp -a '%{stage}' '%{buildroot}/usr'

%files
%defattr(-,root,root,-)
/usr/bin/*
/usr/lib/pkgtool
/usr/libexec/pkgtool
/usr/share/ansible/collections/ansible_collections/pkgtool
/usr/share/bash-completion/completions/*
/usr/share/doc/pkgtool
/usr/share/fish/vendor_completions.d/*
/usr/share/man/man1/*
/usr/share/pkgtool
/usr/share/zsh/site-functions/*
