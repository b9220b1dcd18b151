from tdtui.cli.main import main

main()
