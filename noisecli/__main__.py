from noisecli.cli.app import main

main()
