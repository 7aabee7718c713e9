namespace: pkgtool
name: fleet
version: 0.3.0
readme: README.md
description: Makes nodes match pins or a lock file with pkgtool
authors: [The pkgtool project]
license: [MIT]
