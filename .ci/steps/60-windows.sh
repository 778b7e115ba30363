# Under Wine, the Windows program gives the same bytes as the program that the tests built.
scripts/check-windows.sh target/debug/waterhole
