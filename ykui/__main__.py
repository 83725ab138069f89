from ykui.cli.main import main

main()
