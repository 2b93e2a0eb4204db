from allotter_services.cli.main import main

main()
