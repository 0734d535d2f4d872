from keygrove.fleet import main

main()
