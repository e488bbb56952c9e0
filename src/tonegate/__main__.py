from tonegate.cli import main

main()
